# libnce-cuda.so, which libnce opens on demand, wherever there is an nvcc.
include(CheckLanguage)
file(GLOB cuda_sources CONFIGURE_DEPENDS src/cuda/*.cu)
target_link_libraries(nce_internals PUBLIC ${CMAKE_DL_LIBS})
target_link_libraries(nce PRIVATE ${CMAKE_DL_LIBS})

# A wheel should not depend on what its builder has, and the driver cannot run under AddressSanitizer.
if(SKBUILD OR NCE_SANITIZE)
  set(cuda_by_default OFF)
else()
  set(cuda_by_default AUTO)
endif()
set(NCE_CUDA ${cuda_by_default} CACHE STRING "Build the CUDA module: ON, OFF, or AUTO for wherever it can be")

if(NCE_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Machine code for each major architecture, since an older driver cannot compile new PTX.
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
      if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.23)
        set(CMAKE_CUDA_ARCHITECTURES all-major)
      endif()
    endif()
    enable_language(CUDA)
    find_package(CUDAToolkit 11.8 QUIET)
  endif()
  if(CUDAToolkit_FOUND AND TARGET CUDA::cublas)
    # One unit, since nvcc spends most of its time on the headers.
    list(TRANSFORM cuda_sources REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
    string(CONCAT includes ${includes})
    file(GENERATE OUTPUT cuda_module.cu CONTENT "${includes}")
    add_library(nce-cuda MODULE ${CMAKE_CURRENT_BINARY_DIR}/cuda_module.cu)
    # These options replace the folder's, which are a C compiler's.
    set_target_properties(nce-cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden
      COMPILE_OPTIONS "--extended-lambda;-lineinfo;$<$<BOOL:${NCE_WERROR}>:-Werror=all-warnings>"
      EXPORT_COMPILE_COMMANDS OFF
      BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR} INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
    target_include_directories(nce-cuda PRIVATE include src)
    target_link_libraries(nce-cuda PRIVATE CUDA::cublas)
  elseif(NOT NCE_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "NCE_CUDA needs nvcc and cuBLAS, from CUDA 11.8 or later")
  endif()
endif()
