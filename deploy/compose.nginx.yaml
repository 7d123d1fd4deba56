# On top of compose.yaml: one host name, with TLS ended at nginx.
# The certificate goes in nginx/tls, and .env has COMPOSE_FILE=compose.yaml:compose.nginx.yaml.
x-plain: &plain
  volumes: !reset []
  environment:
    OUTCRY_TLS_CERTIFICATE: !reset null
    OUTCRY_TLS_KEY: !reset null
    OUTCRY_PROXY_PROTOCOL: !reset null

x-plain-gateway: &plain-gateway
  volumes: !reset []
  environment:
    OUTCRY_TLS_CERTIFICATE: !reset null
    OUTCRY_TLS_KEY: !reset null
    OUTCRY_PROXY_PROTOCOL: !reset null
    OUTCRY_API_CA_FILE: !reset null
    OUTCRY_API_URL: http://proxy:8000

services:
  bid-api-1: *plain
  bid-api-2: *plain
  gateway-1: *plain-gateway
  gateway-2: *plain-gateway
  gateway-3: *plain-gateway

  proxy:
    image: nginx:1.28
    command: [nginx, -p, /var/cache/nginx, -c, /etc/outcry/nginx/nginx.conf]
    environment: !reset {}
    extra_hosts: ["proxy:172.30.8.2"]
    volumes: !override ["./nginx:/etc/outcry/nginx:ro"]
