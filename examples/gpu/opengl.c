/* GPU zones from OpenGL ES timer queries, with no window. A frame's times are fetched some frames
 * later, so that the CPU never waits for them.
 *
 *   cc -I. examples/gpu/opengl.c -lEGL -lGLESv2 -o opengl && ./opengl */
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include <GLES2/gl2ext.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAMES = 20,
    QUERIES = 16, /* four frames' worth */
    SIDE = 512
};

static PFNGLQUERYCOUNTEREXTPROC query_counter;
static PFNGLGETQUERYOBJECTUI64VEXTPROC query_result;
static GLuint queries[QUERIES];
static unsigned issued, fetched;
static ztrace_track_id gpu;

static void fetch_time(void) {
    GLuint query = queries[fetched++ % QUERIES];
    GLuint64 ns = 0;
    query_result(query, GL_QUERY_RESULT, &ns);
    ZTRACE_GPU_TIME(gpu, query, ns);
}

/* The macros skip their arguments while nothing is recorded, and then no query is made. */
static GLuint timestamp(void) {
    if (issued - fetched == QUERIES)
        fetch_time();
    GLuint query = queries[issued++ % QUERIES];
    query_counter(query, GL_TIMESTAMP_EXT);
    return query;
}

static void calibrate(void) {
    GLint64 gpu_ns = 0;
    uint64_t before = ztrace_now();
    glGetInteger64v(GL_TIMESTAMP_EXT, &gpu_ns);
    ZTRACE_GPU_CALIBRATE(gpu, (uint64_t)gpu_ns, before + (ztrace_now() - before) / 2);
}

static int open_context(void) {
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    if (!eglInitialize(display, NULL, NULL))
        return 0;
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
        return 0;
    query_counter = (PFNGLQUERYCOUNTEREXTPROC)eglGetProcAddress("glQueryCounterEXT");
    query_result = (PFNGLGETQUERYOBJECTUI64VEXTPROC)eglGetProcAddress("glGetQueryObjectui64vEXT");
    return strstr((const char *)glGetString(GL_EXTENSIONS), "GL_EXT_disjoint_timer_query") != NULL;
}

static void make_target(void) {
    GLuint framebuffer, color;
    glGenRenderbuffers(1, &color);
    glBindRenderbuffer(GL_RENDERBUFFER, color);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, color);
}

static void render(int frame) {
    ZONE();
    ZTRACE_GPU_BEGIN(gpu, "scene", timestamp());
    glFlush();
    ZTRACE_GPU_BEGIN(gpu, "clear", timestamp());
    glFlush();
    glClearColor((float)frame / FRAMES, 0, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    ZTRACE_GPU_END(gpu, timestamp());
    glFlush();
    ZTRACE_GPU_END(gpu, timestamp());
    glFlush();
    ZONE_END();
}

int main(void) {
    if (!open_context()) {
        fprintf(stderr, "no surfaceless OpenGL ES 3 context with timer queries\n");
        return 1;
    }
    make_target();
    glGenQueries(QUERIES, queries);
    gpu = ztrace_gpu((const char *)glGetString(GL_RENDERER));
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame % 10 == 0)
            calibrate();
        render(frame);
        ZTRACE_FRAME();
    }
    while (fetched < issued)
        fetch_time();
    calibrate();
    return glGetError() != GL_NO_ERROR;
}
