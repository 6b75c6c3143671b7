# For projects that were written for that library.
include("${CMAKE_CURRENT_LIST_DIR}/../cukiln/cukiln-config.cmake")
