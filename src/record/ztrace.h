/* ztrace: a tracing profiler for C and C++ in one header. MIT licence, at the end.
 *
 *     #define ZTRACE_IMPLEMENTATION      // in one file
 *     #include "ztrace.h"
 *
 *     void step(void) { ZONE("step"); work(); ZONE_END(); }
 *
 *     $ cc -O2 -g app.c -o app && ./app
 *     $ ztrace view app-*.ztrace
 *
 * Recording starts at the first event and ends with the program, however that ends.
 *
 * Define before including:
 *   ZTRACE_IMPLEMENTATION    in one file
 *   ZTRACE_DISABLE           everywhere: no code and no symbols
 *   ZTRACE_STATIC            with the implementation: a tracer private to that file
 *   ZTRACE_AUTO              with the implementation: trace code built with -finstrument-functions
 *   ZTRACE_TRACY_ABI         with the implementation: the entry points of Tracy's C interface
 *   ZTRACE_EXPORT            Windows: with the implementation, to share it with other modules
 *   ZTRACE_IMPORT            Windows: in those others
 *   ZTRACE_NO_SHORT_NAMES    ZTRACE_ZONE and so on, without ZONE
 *
 * ztrace.h is generated from the files in src/record and src/format: edit those. */
#ifndef ZTRACE_H
#define ZTRACE_H

/* Lets a zone, which has a static, stand in a C99 inline function. */
#if defined(__GNUC__) && __INCLUDE_LEVEL__ && !defined(ZTRACE__SHOW_WARNINGS)
#pragma GCC system_header
#endif

#include "format/version.h"
#include "record/api.h"
#include "record/event_api.h"
#include "record/language_api.h"
#ifndef ZTRACE_DISABLE
#include "record/hot.h"
#endif
#include "record/macros.h"

#include "record/event_macros.h"
#include "record/lock_macros.h"
#include "record/lockable.h"

#endif

#if defined(ZTRACE_IMPLEMENTATION) && !defined(ZTRACE_DISABLE) && !defined(ZTRACE__IMPLEMENTED)
#define ZTRACE__IMPLEMENTED

#if defined(__GNUC__) && __INCLUDE_LEVEL__ && !defined(ZTRACE__SHOW_WARNINGS)
#pragma GCC system_header
#endif

#include "record/os.h"

#include "record/life.h"
#include "record/thread.h"

#include "record/auto.h"
#include "record/fiber.h"
#include "record/frame_image.h"
#include "record/language.h"
#include "record/message.h"

#include "record/tracy.h"

#endif

/*
 * MIT License
 *
 * Copyright (c) 2027 The ztrace authors
 *
 * Permission is hereby granted, free of charge, to any person obtaining a copy
 * of this software and associated documentation files (the "Software"), to deal
 * in the Software without restriction, including without limitation the rights
 * to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
 * copies of the Software, and to permit persons to whom the Software is
 * furnished to do so, subject to the following conditions:
 *
 * The above copyright notice and this permission notice shall be included in all
 * copies or substantial portions of the Software.
 *
 * THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
 * IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
 * FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
 * AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
 * LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
 * OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
 * SOFTWARE.
 */
