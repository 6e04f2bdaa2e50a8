"""ztrace for Python, over the shared library. Stacks are Python's own."""

import ctypes
import functools
import sys
from ctypes import c_char_p, c_size_t, c_uint32, c_uint64

WARNING = 2 << 26
_MOST_FRAMES = 129  # one more than is kept, so that a deeper stack is marked as cut

# PyDLL keeps the interpreter's lock, which costs more to give up than these calls take.
_library = ctypes.PyDLL("libztrace.so")


def _declare(name, result, *arguments):
    function = getattr(_library, "ztrace_" + name)
    function.restype, function.argtypes = result, arguments
    return function


_TEXT = c_char_p, c_size_t
_STACK = ctypes.POINTER(c_uint32), c_size_t
_site_n = _declare("site_n", c_uint32, *_TEXT, *_TEXT, *_TEXT, c_uint32, *_TEXT, c_uint64)
_begin = _declare("script_begin", None, c_uint32, *_STACK)
_end = _declare("end", None)
_zone_text = _declare("zone_text_n", None, *_TEXT)
_message = _declare("script_message", None, c_uint32, *_TEXT, *_STACK)


def _sized(text):
    data = text.encode(errors="backslashreplace")
    return data, len(data)


@functools.lru_cache(maxsize=1 << 16)
def _site(name, function, file, line, options):
    return _site_n(*_sized(name), *_sized(function), *_sized(file), line, None, 0, options)


def _site_of(frame, name="", options=0):
    code = frame.f_code
    return _site(name, code.co_name, code.co_filename, frame.f_lineno or 0, options)


def _stack_from(frame):
    sites = []
    while frame and len(sites) < _MOST_FRAMES:
        sites.append(_site_of(frame))
        frame = frame.f_back
    return (c_uint32 * len(sites))(*sites), len(sites)


class Zone:
    """with Zone("name", stack=True): ...   The name is the function's if there is none."""

    def __init__(self, name=None, stack=False):
        self.name, self.has_stack = name, stack

    def __enter__(self):
        frame = sys._getframe(1)
        site = _site_of(frame, self.name or frame.f_code.co_name)
        _begin(site, *_stack_from(frame if self.has_stack else None))
        return self

    def __exit__(self, *exception):
        _end()

    def text(self, text):
        _zone_text(*_sized(text))


def message(text, options=0, stack=False):
    frame = sys._getframe(1)
    _message(_site_of(frame, "", options), *_sized(text), *_stack_from(frame if stack else None))
