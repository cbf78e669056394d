# What `cmake --install` puts in place, and the .deb that `cpack` makes of it.

include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})
set(manual ${CMAKE_BINARY_DIR}/manual)
set(manual_files ${manual}/benchbox.1 ${manual}/benchbox.bash ${manual}/benchbox.zsh ${manual}/benchbox.fish)

file(GLOB generator_sources CONFIGURE_DEPENDS cmake/packaging/*.lua)
add_custom_command(
  OUTPUT ${manual_files}
  COMMAND spec-host cmake/packaging/generate.lua ${manual}
  DEPENDS spec-host ${generator_sources}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the man page and shell completion"
  VERBATIM)
add_custom_target(manual_pages ALL DEPENDS ${manual_files})

install(TARGETS benchbox)
install(DIRECTORY scenarios adapters DESTINATION ${data}/benchbox)
install(DIRECTORY lua/types DESTINATION ${data}/benchbox COMPONENT types)
# The annotations of the Lua modules are what an editor completes a scenario from.
install(DIRECTORY lua/benchbox DESTINATION ${data}/benchbox/types COMPONENT types FILES_MATCHING PATTERN *.lua)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${manual}/benchbox.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/benchbox.bash DESTINATION ${data}/bash-completion/completions RENAME benchbox)
install(FILES ${manual}/benchbox.fish DESTINATION ${data}/fish/vendor_completions.d)
# Under /usr, Debian's zsh looks only in vendor-completions. The prefix is not known until the install.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${manual}/benchbox.zsh\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${data}/zsh/\${folder}\" RENAME _benchbox)")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the benchbox authors")
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libodbc2)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs TPC-H, SQL files and Lua scenarios on a database, and writes the results as JSON.")
include(CPack)
