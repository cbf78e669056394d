# The tools of scripts/lint, which installs only those that its files need.

install_c_linters() { install_build_packages clang-format clang-tidy; }

install_lua_type_checker() { conda_packages lint-lua lua-language-server=3.17.1; }

install_python_linters() { pip_packages lint-python ruff==0.17.8 mypy==2.5.0; }

# StyLua comes from its authors' package because other builds lack Lua 5.4.
install_npm_linters() {
  npm_packages lint-node @johnnymorganz/stylua-bin@2.5.2 eslint@9.39.1 @eslint/js@9.39.1 globals@17.15.1 \
    typescript@5.9.3
}

group_install() {
  apt_packages lua-check shellcheck
  install_c_linters
  install_lua_type_checker
  install_python_linters
  install_npm_linters
}

group_environment() { export BENCHBOX_TEST_LUA_SERVER=$BENCHBOX_CACHE/lint-lua/bin/lua-language-server; }
