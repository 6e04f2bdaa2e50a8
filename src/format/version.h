/* The release. The tool, the packages and the tarball all take their version from here. */
#ifndef ZTRACE_VERSION
#define ZTRACE_VERSION "0.1.0"
#endif
