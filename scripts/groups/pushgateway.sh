# Prometheus's Pushgateway, for --prometheus.

group_install() { apt_packages prometheus-pushgateway; }

group_environment() { :; }
