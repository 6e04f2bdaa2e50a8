/* Requests that overlap on one thread: a span for each, and a flow through the zones that serve it.
 *
 *   ztrace report span spans-*.ztrace */
#include "ztrace.h"

#include <unistd.h>

static void receive(unsigned request) {
    ZTRACE_SPAN_BEGIN("request", request);
    ZONE();
    ZTRACE_FLOW(request);
    usleep(300);
    ZONE_END();
}

static void reply(unsigned request) {
    ZONE();
    ZTRACE_FLOW_END(request);
    usleep(200 * request);
    ZONE_END();
    ZTRACE_SPAN_END("request", request);
}

int main(void) {
    for (unsigned request = 1; request <= 4; request++)
        receive(request);
    for (unsigned request = 4; request >= 1; request--)
        reply(request);
    return 0;
}
