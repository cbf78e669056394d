# Debian's sysbench, whose scripts the specs run and whose statements they compare with ours.

group_install() { apt_packages sysbench; }
