/* Fireworks, simulated and drawn in software by a few threads, with a synthesiser beside them.
 * Now and then a frame is slow. `make demo` opens the trace: see whether you can find out why. */
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FRAMES = 300,
    WORKERS = 2,
    WIDTH = 640,
    HEIGHT = 360,
    BANDS = 12,
    BAND_HEIGHT = HEIGHT / BANDS,
    SHRINK = 8,
    MAX_ROCKETS = 64,
    SPARK_LIFE = 90,
    GLOW = 3 /* pixels around a spark */
};

struct spark {
    float position[3], speed[3];
    float x, y, depth; /* as the camera sees it */
    int hue;
};

struct rocket {
    struct spark *sparks;
    int count, age;
};

struct sprite {
    float depth;
    const struct spark *spark;
    const struct rocket *rocket;
};

static struct rocket rockets[MAX_ROCKETS];
static struct sprite sprites[MAX_ROCKETS * 1000];
static int sprite_count, frame;
static float camera_angle, picture[HEIGHT][WIDTH][3];
static atomic_int finished;

static float random_unit(void) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) / (1 << 23) - 1;
}

/* ---- Simulation ---- */

static void launch(struct rocket *rocket) {
    ZONE("launch rocket");
    *rocket = (struct rocket){.count = 700 + (int)(random_unit() * 200)};
    size_t size = (size_t)rocket->count * sizeof *rocket->sparks;
    rocket->sparks = malloc(size);
    if (!rocket->sparks)
        abort();
    ZTRACE_ALLOC(rocket->sparks, size, ZTRACE_STACK);
    struct spark spark = {.position = {random_unit(), random_unit() / 3 + 0.2f, random_unit() * 9}};
    spark.hue = frame % 7 + 1;
    for (int i = 0; i < rocket->count; i++) {
        float turn = random_unit() * 3.1416f, up = random_unit(), out = sqrtf(1 - up * up);
        spark.speed[0] = cosf(turn) * out / 70;
        spark.speed[1] = up / 70;
        spark.speed[2] = (float)i / 400000;
        rocket->sparks[i] = spark;
        sprites[sprite_count++] = (struct sprite){0, &rocket->sparks[i], rocket};
    }
    ZONE_VALUE("sparks", rocket->count);
    ZONE_END();
}

static void burn_out(struct rocket *rocket) {
    ZONE("burn out");
    int kept = 0;
    for (int i = 0; i < sprite_count; i++)
        if (sprites[i].rocket != rocket)
            sprites[kept++] = sprites[i];
    sprite_count = kept;
    ZTRACE_FREE(rocket->sparks);
    free(rocket->sparks);
    rocket->sparks = NULL;
    ZONE_END();
}

static void move_sparks(struct rocket *rocket) {
    ZONE("move sparks");
    for (struct spark *spark = rocket->sparks; spark < rocket->sparks + rocket->count; spark++) {
        spark->speed[1] -= 0.0001f;
        for (int axis = 0; axis < 3; axis++)
            spark->position[axis] += spark->speed[axis] *= expf(-0.03f - (float)rocket->age / 9e3f);
        spark->depth = spark->position[2] * cosf(camera_angle);
        spark->x = (spark->position[0] * cosf(camera_angle) + 1.3f) * WIDTH / 2.6f;
        spark->y = (0.75f - spark->position[1]) * HEIGHT / 1.5f;
    }
    ZONE_END();
}

static void simulate(void) {
    ZONE("simulate");
    if (frame % 100 == 60) {
        camera_angle += 3.1416f;
        ZTRACE_MESSAGE("camera cuts to the other side, %d sparks in view", sprite_count);
    }
    if (frame % 3 == 0 && sinf((float)frame / 16) > -0.6f)
        launch(&rockets[frame / 3 % MAX_ROCKETS]);
    for (struct rocket *rocket = rockets; rocket < rockets + MAX_ROCKETS; rocket++) {
        if (rocket->sparks && ++rocket->age == SPARK_LIFE)
            burn_out(rocket);
        if (rocket->sparks)
            move_sparks(rocket);
    }
    ZTRACE_PLOT("sparks", sprite_count);
    ZONE_END();
}

/* ---- Drawing ---- */

static int is_behind(struct sprite a, struct sprite b) {
    return a.depth < b.depth;
}

static void sort_sprites(void) {
    ZONE("sort by depth", ZTRACE_STACK);
    /* Quick, as long as the order hardly changes between frames. */
    long moves = 0;
    for (int i = 1; i < sprite_count; i++) {
        struct sprite sprite = sprites[i];
        int place = i;
        for (; place > 0 && is_behind(sprite, sprites[place - 1]); place--)
            sprites[place] = sprites[place - 1];
        sprites[place] = sprite;
        moves += i - place;
    }
    ZONE_VALUE("sprites", sprite_count);
    ZONE_VALUE("moves", moves);
    ZONE_END();
}

static void draw_spark(const struct sprite *sprite, int top) {
    const struct spark *spark = sprite->spark;
    float brightness = 1 - (float)sprite->rocket->age / SPARK_LIFE;
    for (int y = (int)spark->y - GLOW; y <= (int)spark->y + GLOW; y++) {
        for (int x = (int)spark->x - GLOW; x <= (int)spark->x + GLOW; x++) {
            if (y < top || y >= top + BAND_HEIGHT || x < 0 || x >= WIDTH)
                continue;
            float cover = brightness * expf(-hypotf((float)x - spark->x, (float)y - spark->y));
            for (int channel = 0; channel < 3; channel++)
                picture[y][x][channel] +=
                    cover * ((spark->hue >> channel & 1 ? 1.5f : 0.3f) - picture[y][x][channel]);
        }
    }
}

static void draw_band(int band) {
    ZONE("draw band");
    ZONE_VALUE("band", band);
    ZTRACE_FLOW_END((uint64_t)(frame * BANDS + band));
    int top = band * BAND_HEIGHT;
    ZONE("fade trails");
    for (int y = top; y < top + BAND_HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            for (int channel = 0; channel < 3; channel++)
                picture[y][x][channel] = picture[y][x][channel] * 0.85f + 0.001f;
    ZONE_END();
    ZONE("draw sparks");
    for (int i = 0; i < sprite_count; i++)
        if (fabsf(sprites[i].spark->y - (float)top - BAND_HEIGHT / 2.0f) <
            BAND_HEIGHT / 2.0f + GLOW + 1)
            draw_spark(&sprites[i], top);
    ZONE_END();
    ZONE_END();
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_queued = PTHREAD_COND_INITIALIZER, work_done = PTHREAD_COND_INITIALIZER;
static int bands_queued, bands_unfinished;

static void *work(void *name) {
    ztrace_thread_name(name);
    ZTRACE_MUTEX_LOCK(&queue_lock);
    while (!finished) {
        if (!bands_queued) {
            ZTRACE_COND_WAIT(&work_queued, &queue_lock);
            continue;
        }
        int band = BANDS - bands_queued--;
        ZTRACE_MUTEX_UNLOCK(&queue_lock);
        draw_band(band);
        ZTRACE_MUTEX_LOCK(&queue_lock);
        if (!--bands_unfinished)
            pthread_cond_signal(&work_done);
    }
    ZTRACE_MUTEX_UNLOCK(&queue_lock);
    return NULL;
}

static void draw_bands(void) {
    ZONE("wait for workers");
    ZTRACE_MUTEX_LOCK(&queue_lock);
    for (int band = 0; band < BANDS; band++)
        ZTRACE_FLOW((uint64_t)(frame * BANDS + band));
    bands_queued = bands_unfinished = BANDS;
    pthread_cond_broadcast(&work_queued);
    while (bands_unfinished)
        ZTRACE_COND_WAIT(&work_done, &queue_lock);
    ZTRACE_MUTEX_UNLOCK(&queue_lock);
    ZONE_END();
}

static void render(void) {
    ZONE("render");
    for (int i = 0; i < sprite_count; i++)
        sprites[i].depth = sprites[i].spark->depth;
    sort_sprites();
    draw_bands();
    ZONE_END();
}

static void present(void) {
    ZONE("present");
    static unsigned char small[HEIGHT / SHRINK][WIDTH / SHRINK][4];
    for (int y = 0; y < HEIGHT / SHRINK; y++) {
        for (int x = 0; x < WIDTH / SHRINK * 3; x++) {
            float sum = 0;
            for (int i = 0; i < SHRINK * SHRINK; i++)
                sum += picture[y * SHRINK + i / SHRINK][x / 3 * SHRINK + i % SHRINK][x % 3];
            small[y][x / 3][x % 3] = (unsigned char)(255 * tanhf(2 * sum / (SHRINK * SHRINK)));
        }
    }
    ZTRACE_FRAME_IMAGE(small, WIDTH / SHRINK, HEIGHT / SHRINK, 0, 0);
    ZONE_END();
}

/* ---- Sound ---- */

/* The synthesiser reads the rockets, so the simulation sometimes has to wait for it. */
static pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;

static void mix_rocket(const struct rocket *rocket, float *sound, int length) {
    ZONE("mix voice");
    for (int i = 0; i < length; i++)
        sound[i] += sinf((float)(i * rocket->count) / 9e3f) * expf((float)-rocket->age / 20);
    ZONE_END();
}

static void *play_sound(void *unused) {
    ztrace_thread_name("audio");
    for (float loudest = 1; !finished;) {
        ZONE("mix audio");
        float sound[4096] = {0}, peak = 0;
        ZTRACE_MUTEX_LOCK(&world_lock);
        for (const struct rocket *rocket = rockets; rocket < rockets + MAX_ROCKETS; rocket++)
            if (rocket->sparks)
                mix_rocket(rocket, sound, 4096);
        ZTRACE_MUTEX_UNLOCK(&world_lock);
        for (int i = 0; i < 4096; i++)
            peak = fmaxf(peak, fabsf(sound[i]));
        if (peak > loudest + 1)
            ZTRACE_LOG(ZTRACE_WARNING, "audio clips: peak %.2f", (double)peak);
        loudest = fmaxf(peak, loudest * 0.99f);
        ZONE_END();
        nanosleep(&(struct timespec){.tv_nsec = 9000000}, NULL);
    }
    return unused;
}

int main(void) {
    static char names[WORKERS][24];
    pthread_t threads[WORKERS + 1];
    ztrace_thread_name("main");
    ZTRACE_LOCK_NAME(&queue_lock, "work queue");
    ZTRACE_LOCK_NAME(&world_lock, "world");
    for (int i = 0; i <= WORKERS; i++) {
        if (i < WORKERS)
            snprintf(names[i], sizeof names[i], "worker %d", i + 1);
        if (pthread_create(&threads[i], NULL, i < WORKERS ? work : play_sound,
                           i < WORKERS ? names[i] : NULL))
            abort();
    }
    ZTRACE_FRAME();
    for (frame = 0; frame < FRAMES; frame++) {
        ZTRACE_MUTEX_LOCK(&world_lock);
        simulate();
        ZTRACE_MUTEX_UNLOCK(&world_lock);
        render();
        present();
        ZTRACE_FRAME();
    }
    ZTRACE_MUTEX_LOCK(&queue_lock);
    finished = 1;
    pthread_cond_broadcast(&work_queued);
    ZTRACE_MUTEX_UNLOCK(&queue_lock);
    for (int i = 0; i <= WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
