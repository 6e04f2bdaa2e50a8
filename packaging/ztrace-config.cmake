# For find_package(ztrace): the targets of CMakeLists.txt, wherever the prefix has been moved to.
if(TARGET ztrace::ztrace)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_ztrace_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_ztrace_prefix "${_ztrace_prefix}/../../.." ABSOLUTE)

add_library(ztrace::header INTERFACE IMPORTED)
target_include_directories(ztrace::header INTERFACE "${_ztrace_prefix}/include")
target_link_libraries(ztrace::header INTERFACE Threads::Threads)

add_library(ztrace::ztrace STATIC IMPORTED)
set_target_properties(ztrace::ztrace PROPERTIES INTERFACE_LINK_LIBRARIES ztrace::header
  IMPORTED_LOCATION "${_ztrace_prefix}/lib/libztrace.a")

if(EXISTS "${_ztrace_prefix}/lib/libztrace.so")
  add_library(ztrace::shared SHARED IMPORTED)
  set_target_properties(ztrace::shared PROPERTIES INTERFACE_LINK_LIBRARIES ztrace::header
    IMPORTED_LOCATION "${_ztrace_prefix}/lib/libztrace.so" IMPORTED_SONAME libztrace.so)
endif()

add_executable(ztrace::tool IMPORTED)
set_target_properties(ztrace::tool PROPERTIES
  IMPORTED_LOCATION "${_ztrace_prefix}/bin/ztrace${CMAKE_EXECUTABLE_SUFFIX}")
unset(_ztrace_prefix)
