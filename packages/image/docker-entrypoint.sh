#!/bin/sh
# A container's command may be a program, or only the arguments of redis-server.
case ${1:--} in
  -* | *.conf) exec redis-server "$@" ;;
  *) exec "$@" ;;
esac
