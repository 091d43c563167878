add_library(driver MODULE driver.c floor.c)
target_link_libraries(driver PRIVATE nce_internals)
set_source_files_properties(floor.c PROPERTIES COMPILE_OPTIONS "-march=native;-ffp-contract=fast")
