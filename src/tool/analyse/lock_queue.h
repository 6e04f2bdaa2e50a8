/* The threads that wait for one lock, and whose holds their time is charged to. */
#ifndef TOOL_ANALYSE_LOCK_QUEUE_H
#define TOOL_ANALYSE_LOCK_QUEUE_H

#include "tool/analyse/locks.h"
#include "tool/base/map.h"

struct lock_holder {
    uint32_t track; /* TRACE_NONE in a crowd */
    struct lock_place place;
};

struct lock_debt {
    uint32_t holder; /* an id in the ledger's holders */
    int64_t time;
};

struct lock_wait {
    struct lock_interval interval;
    bool counted;
    int64_t charged_until;   /* so that shared holders do not count its time twice */
    struct lock_debt latest; /* most waits have no other */
    struct map debts;        /* holder -> time */
    ARRAY(int64_t) crowd_debts_before;
};

/* All zero is empty. */
struct lock_queue {
    ARRAY(struct lock_wait) waits;
    struct lock_crowd *crowd;
};

/* What all the queues share. */
struct lock_ledger {
    struct coverage time;
    struct interner holders;
    struct lock_waiter {
        uint32_t waits; /* on any lock */
        uint32_t hint;  /* where one of them was last put in its queue */
    } * by_track;
};

/* A wait's address is valid until the next of these two. */
void queue_add(struct lock_ledger *ledger, struct lock_queue *queue,
               const struct lock_interval *interval, bool counted);
void queue_remove(struct lock_ledger *ledger, struct lock_queue *queue, struct lock_wait *wait);

/* The track's wait, charged for all releases so far, or NULL. */
struct lock_wait *queue_find(struct lock_ledger *ledger, struct lock_queue *queue, uint32_t track);

/* Charges every wait for a hold that ends now. */
void queue_release(struct lock_ledger *ledger, struct lock_queue *queue,
                   const struct lock_interval *hold, int64_t now);

/* Charges one that was just found for a hold that goes on. */
void queue_charge(struct lock_ledger *ledger, const struct lock_queue *queue,
                  struct lock_wait *wait, const struct lock_interval *hold, int64_t now);

/* Each of the wait's debts in turn, then one with no time. Start `position` at 0. */
struct lock_debt wait_next_debt(struct lock_wait *wait, size_t *position);

/* It must be empty. */
void queue_free(struct lock_queue *queue);

#endif
