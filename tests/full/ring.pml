/* The hand-over of events from a thread's ring to the trace, and what a reader of the live file
 * sees meanwhile: src/record/ring.h, drain.h and pool.h, and src/tool/read/live.c.
 *
 * One writer records the numbers 1 to EVENTS. The flush thread, or the writer when no block is
 * free, drains them. The reader starts at any moment; a kill is the case where the others take no
 * step after that. It must get 1, 2, 3... with none missing or repeated, and at least all that had
 * been recorded when it started.
 *
 * Memory is sequentially consistent here; ThreadSanitizer checks the code's acquires and releases.
 * Each FAULT is a step left out or misplaced, which the check must catch. */
#ifndef FAULT
#define FAULT 0
#endif
#define PUBLISH_BEFORE_STORE 1
#define FREE_BEFORE_WRITE 2
#define COUNT_BEFORE_LINK 3
#define TRACE_BEFORE_BLOCKS 4
#define NO_HORIZON 5

#define BLOCKS 2 /* numbered from 1 */
#define WORDS 2
#define EVENTS 5

typedef Block {
    bit stream;
    byte published, position;
    byte words[WORDS]
};

/* The files, which outlive the program. The trace holds the numbers up to `written`. */
Block live[BLOCKS + 1];
byte written;

byte next[BLOCKS + 1], oldest, recorded;
bool is_taken[BLOCKS + 1], is_locked;

inline free_block(block) {
    live[block].stream = 0;
    d_step { next[block] = 0; is_taken[block] = false }
}

/* One block a chunk: all of a full one, or what the newest has published. */
inline drain() {
    atomic { !is_locked -> is_locked = true; first = oldest };
    if
    :: first == 0
    :: else ->
#if FAULT == COUNT_BEFORE_LINK
        count = live[first].published;
        second = next[first];
#else
        second = next[first];
        count = live[first].published;
#endif
#if FAULT == FREE_BEFORE_WRITE
        if :: second -> live[first].stream = 0 :: else fi;
#endif
        d_step {
            assert(live[first].position <= written);
            do
            :: written < live[first].position + count ->
                assert(live[first].words[written - live[first].position] == written + 1);
                written++
            :: else -> break
            od;
            skip
        };
        if :: second -> oldest = second; free_block(first) :: else fi
    fi;
    d_step { is_locked = false; first = 0; second = 0; count = 0 }
}

active proctype writer() {
    byte newest, fresh, used, first, second, count;
    do
    :: recorded == EVENTS -> break
    :: recorded < EVENTS && newest && used < WORDS ->
#if FAULT == PUBLISH_BEFORE_STORE
        live[newest].published = used + 1;
#endif
        live[newest].words[used] = recorded + 1;
        d_step { used++; live[newest].published = used; recorded++ }
    :: else ->
        do
        :: atomic { !is_taken[1] -> is_taken[1] = true; fresh = 1 }; break
        :: atomic { !is_taken[2] -> is_taken[2] = true; fresh = 2 }; break
        :: else -> drain()
        od;
        live[fresh].published = 0;
        live[fresh].position = recorded;
        live[fresh].stream = 1;
        d_step {
            if :: newest -> next[newest] = fresh :: else -> oldest = fresh fi;
            newest = fresh; fresh = 0; used = 0
        }
    od
}

active proctype flusher() {
    byte first, second, count;
    do :: drain() od
}

/* Even a header is not read at one stroke. Leaves `stream` 0 if the copy is not to be kept. */
inline copy_block(block) {
    d_step { copy[block].stream = live[block].stream; copy[block].published = live[block].published };
    copy[block].position = live[block].position;
    if
    :: copy[block].stream ->
        copy[block].words[0] = live[block].words[0];
        copy[block].words[1] = live[block].words[1];
        copy[block].stream = live[block].stream;
        copy[block].stream = copy[block].stream && copy[block].position == live[block].position
    :: else
    fi
}

inline note_horizon(block) {
    if
    :: live[block].stream ->
        position = live[block].position;
        d_step {
            if :: live[block].stream && live[block].position == position && position > horizon -> horizon = position
            :: else
            fi;
            position = 0
        }
    :: else
    fi
}

inline take_words(block) {
    if
    :: copy[block].stream && (copy[block].position <= horizon || FAULT == NO_HORIZON) ->
        assert(copy[block].position <= have);
        do
        :: have < copy[block].position + copy[block].published ->
            assert(copy[block].words[have - copy[block].position] == have + 1);
            have++
        :: else -> break
        od
    :: else
    fi
}

active proctype reader() {
    Block copy[BLOCKS + 1];
    byte due, horizon, position, have, early;
    due = recorded;
    note_horizon(1);
    note_horizon(2);
#if FAULT == TRACE_BEFORE_BLOCKS
    have = written;
#endif
    copy_block(1);
    copy_block(2);
    d_step {
#if FAULT != TRACE_BEFORE_BLOCKS
        have = written;
#endif
        early = (copy[1].position <= copy[2].position -> 1 : 2);
        take_words(early);
        take_words(3 - early);
        assert(have >= due && have <= recorded)
    }
}
