# waveport_compile(<name> SOURCES <file.cu>... [ARCH <gfx>...] [OPTIONS <flag>...])
#
# Adds the target <name>_port, which compiles each source by a rule of its own into the build folder <name>.
# The sources lie under the current source folder. Sets <name>_SOURCES to the ports.
find_program(WAVEPORT waveport REQUIRED)

function(waveport_compile target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;ARCH;OPTIONS")
  if(NOT arg_ARCH)
    set(arg_ARCH gfx942)
  endif()
  list(JOIN arg_ARCH "," arch)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}")
  set(ports "")

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    cmake_path(REMOVE_EXTENSION name LAST_ONLY OUTPUT_VARIABLE stem)
    set(outputs "${folder}/${stem}.hip")
    list(APPEND ports "${outputs}")
    foreach(gpu IN LISTS arg_ARCH)
      list(APPEND outputs "${folder}/${stem}.${gpu}.hsaco")
    endforeach()
    set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${target}.deps/${stem}.d")

    add_custom_command(
      OUTPUT ${outputs}
      COMMAND "${WAVEPORT}" compile "${source}" -o "${folder}" --root "${CMAKE_CURRENT_SOURCE_DIR}" --merge
              --depfile "${depfile}" --arch "${arch}" -j 1 ${arg_OPTIONS}
      # waveport leaves an unchanged output alone, and Make would find it stale for ever.
      COMMAND "${CMAKE_COMMAND}" -E touch ${outputs}
      DEPENDS "${source}" "${WAVEPORT}"
      DEPFILE "${depfile}"
      COMMENT "Porting ${name}"
      VERBATIM)
  endforeach()

  add_custom_target(${target}_port ALL DEPENDS ${ports})
  set(${target}_SOURCES "${ports}" PARENT_SCOPE)
endfunction()
