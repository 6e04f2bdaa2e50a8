/* The selected range as a trace of its own, for the browser to download. */
#include "tool/base/os.h"
#include "tool/serve/answers.h"
#include "tool/write/pack.h"

#include <errno.h>
#include <sys/types.h>

void answer_save(struct query *query) {
    struct http_request *request = query->request;
    request->file = os_temporary_file();
    struct pack_options options = {.filter = query->scan.filter};
    const char *problem =
        request->file ? pack_trace(query->trace, &options, request->file) : strerror(errno);
    off_t size = problem ? 0 : ftello(request->file);
    if (!problem && (size < 0 || ferror(request->file) || fseek(request->file, 0, SEEK_SET)))
        problem = strerror(errno);
    request->file_size = (uint64_t)size;
    if (problem)
        request_refuse(request, HTTP_FAILED, "cannot save the range: %s", problem);
    else
        buffer_printf(&request->headers,
                      "Content-Disposition: attachment; filename=\"range-%.3fs.ztrace\"\r\n",
                      request_number(request, "from", 0) / 1e9);
}
