# For add_subdirectory and FetchContent, which then build only the targets that are used, and for
# building and installing with CMake. The tests run from the Makefile. See docs/install.md.
cmake_minimum_required(VERSION 3.14...3.31)
file(STRINGS src/format/version.h version REGEX "define ZTRACE_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(ztrace VERSION ${version} LANGUAGES C)

find_package(Threads REQUIRED)

# A folder with nothing else in it, so that no other file of ours shadows one of the user's.
configure_file(ztrace.h include/ztrace.h COPYONLY)
file(GENERATE OUTPUT ztrace.c CONTENT "#define ZTRACE_IMPLEMENTATION\n#include <ztrace.h>\n")
set(implementation "${PROJECT_BINARY_DIR}/ztrace.c")

add_library(ztrace_header INTERFACE)
add_library(ztrace::header ALIAS ztrace_header)
target_include_directories(ztrace_header INTERFACE "${PROJECT_BINARY_DIR}/include")
target_link_libraries(ztrace_header INTERFACE Threads::Threads)

add_library(ztrace STATIC "${implementation}")
add_library(ztrace::ztrace ALIAS ztrace)
target_link_libraries(ztrace PUBLIC ztrace_header)
set_target_properties(ztrace PROPERTIES POSITION_INDEPENDENT_CODE ON)

file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS src/tool/*.c)
file(GLOB_RECURSE viewer_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/viewer/*)
add_custom_command(OUTPUT viewer_files.c DEPENDS scripts/embed-files ${viewer_files}
  COMMAND sh scripts/embed-files src/viewer ${viewer_files} > "${PROJECT_BINARY_DIR}/viewer_files.c"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
add_executable(ztrace_tool ${tool_sources} "${PROJECT_BINARY_DIR}/viewer_files.c")
add_executable(ztrace::tool ALIAS ztrace_tool)
target_include_directories(ztrace_tool PRIVATE src)
target_compile_definitions(ztrace_tool PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(ztrace_tool PRIVATE Threads::Threads m)
if(WIN32)
  enable_language(RC)
  target_sources(ztrace_tool PRIVATE src/tool/windows.rc)
  target_link_libraries(ztrace_tool PRIVATE ws2_32 bcrypt)
  target_link_options(ztrace_tool PRIVATE -static -Wl,--stack,8388608)
endif()
set_target_properties(ztrace_tool PROPERTIES OUTPUT_NAME ztrace C_STANDARD 11)
set(targets ztrace ztrace_tool)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(ztrace_shared SHARED "${implementation}")
  add_library(ztrace::shared ALIAS ztrace_shared)
  target_link_libraries(ztrace_shared PUBLIC ztrace_header)
  target_link_options(ztrace_shared PRIVATE LINKER:-z,nodelete)
  set_target_properties(ztrace_shared PROPERTIES OUTPUT_NAME ztrace C_VISIBILITY_PRESET default)

  # `ztrace record` looks for them beside the tool, and in ../lib.
  add_library(ztrace-preload MODULE src/preload/preload.c)
  add_library(ztrace-hooks MODULE src/preload/locks.c src/preload/memory.c)
  foreach(preloaded ztrace-preload ztrace-hooks)
    target_include_directories(${preloaded} PRIVATE src)
    target_compile_definitions(${preloaded} PRIVATE _GNU_SOURCE)
    target_compile_options(${preloaded} PRIVATE -ftls-model=initial-exec)
    target_link_libraries(${preloaded} PRIVATE ztrace_header ${CMAKE_DL_LIBS})
    set_target_properties(${preloaded} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden
      LIBRARY_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:ztrace_tool>")
    add_dependencies(ztrace_tool ${preloaded})
  endforeach()
  list(APPEND targets ztrace_shared ztrace-preload ztrace-hooks)
endif()

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set_target_properties(${targets} PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# The same files as `make install`. The prefix is only known when they are installed.
configure_file(packaging/ztrace-config-version.cmake.in ztrace-config-version.cmake @ONLY)
install(CODE "set(PROJECT_VERSION ${PROJECT_VERSION})
  set(template [[${PROJECT_SOURCE_DIR}/packaging/ztrace.pc.in]])
  set(filled [[${PROJECT_BINARY_DIR}/ztrace.pc]])")
install(CODE [=[get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
  string(REGEX REPLACE "[ \"#']" [[\\\0]] ESCAPED_PREFIX "${prefix}")
  configure_file("${template}" "${filled}" @ONLY)]=])
file(GLOB pages CONFIGURE_DEPENDS docs/*)
install(TARGETS ${targets} RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(FILES ztrace.h DESTINATION include)
install(FILES "${PROJECT_BINARY_DIR}/ztrace.pc" DESTINATION lib/pkgconfig)
install(FILES packaging/ztrace-config.cmake "${PROJECT_BINARY_DIR}/ztrace-config-version.cmake"
  DESTINATION lib/cmake/ztrace)
install(FILES LICENSE ${pages} DESTINATION share/doc/ztrace)

function(ztrace_install_printed folder name)
  add_custom_command(TARGET ztrace_tool POST_BUILD COMMAND ztrace_tool ${ARGN} > printed-${name})
  install(FILES "${PROJECT_BINARY_DIR}/printed-${name}" DESTINATION share/${folder} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  ztrace_install_printed(man/man1 ztrace.1 manual)
  ztrace_install_printed(bash-completion/completions ztrace completion bash)
  ztrace_install_printed(zsh/site-functions _ztrace completion zsh)
  ztrace_install_printed(fish/vendor_completions.d ztrace.fish completion fish)
endif()
