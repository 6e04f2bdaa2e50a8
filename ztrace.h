/* ztrace: a tracing profiler for C in one header. */
