# The whole fleet on one machine, behind HAProxy. docs/operations.md says how to make .env and the certificate.
name: outcry

x-server: &server
  image: outcry:0.1.0
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Over a gateway's drain of 20 seconds.
  stop_grace_period: 30s
  ulimits: { nofile: 200000 }
  # The directory and not its files, since a mounted file would stay the old one when it is replaced.
  volumes: ["./tls:/etc/outcry/tls:ro"]
  # The server is user 65532, and reads the key through the group that owns it.
  group_add: ["${TLS_GROUP:-65532}"]

x-environment: &environment
  OUTCRY_TLS_CERTIFICATE: /etc/outcry/tls/certificate.pem
  OUTCRY_TLS_KEY: /etc/outcry/tls/key.pem
  OUTCRY_PROXY_PROTOCOL: "true"
  OUTCRY_TRUSTED_PROXY: 172.30.8.2
  OUTCRY_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
  # Each of these is passed on only if it is set. The bid APIs need the secret or the address.
  OUTCRY_JWT_SECRET:
  OUTCRY_JWKS_URL:
  OUTCRY_JWT_ISSUER:
  OUTCRY_JWT_AUDIENCE:
  OUTCRY_ALLOW_ORIGIN:
  OUTCRY_REDIS_PREFIX:

x-bid-api: &bid-api
  <<: *server
  command: [bid-api]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  environment:
    <<: *environment
    OUTCRY_LISTEN: 0.0.0.0:8081
    OUTCRY_ADMIN_LISTEN: 0.0.0.0:9091
    OUTCRY_DATABASE_URL: postgres://outcry:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/outcry
    OUTCRY_STRIPE_KEY:
    # Half of the account's limit each.
    OUTCRY_STRIPE_RATE_LIMIT: "50"

x-gateway: &gateway
  <<: *server
  command: [gateway]
  depends_on: [redis]
  sysctls: { net.core.somaxconn: 65535 }
  # Gateways ask for the bid APIs by the name on the certificate, and find it at the proxy's private address.
  extra_hosts: ["${API_HOST:-api.localhost}:172.30.8.2"]
  environment:
    <<: *environment
    OUTCRY_LISTEN: 0.0.0.0:8080
    OUTCRY_ADMIN_LISTEN: 0.0.0.0:9090
    OUTCRY_API_URL: https://${API_HOST:-api.localhost}:8443
    # For a certificate that no public authority has signed.
    OUTCRY_API_CA_FILE: /etc/outcry/tls/certificate.pem

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: outcry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=outcry]
      interval: 2s
      retries: 60

  # Nothing is saved: the bid APIs refill an empty Redis from Postgres.
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]

  # The proxy looks a name up once, so each server keeps its address when its container is replaced.
  bid-api-1:
    <<: *bid-api
    networks: { default: { ipv4_address: 172.30.8.11 } }
  bid-api-2:
    <<: *bid-api
    networks: { default: { ipv4_address: 172.30.8.12 } }
  gateway-1:
    <<: *gateway
    networks: { default: { ipv4_address: 172.30.8.21 } }
  gateway-2:
    <<: *gateway
    networks: { default: { ipv4_address: 172.30.8.22 } }
  gateway-3:
    <<: *gateway
    networks: { default: { ipv4_address: 172.30.8.23 } }

  proxy:
    image: haproxy:3.2
    restart: unless-stopped
    command: [haproxy, -f, /etc/outcry/haproxy/haproxy.cfg]
    environment:
      LISTEN: 0.0.0.0:8443
      GATEWAY_HOST: ${GATEWAY_HOST:-live.localhost}
    # The image's own signal waits for every watcher to leave.
    stop_signal: SIGTERM
    depends_on: [bid-api-1, bid-api-2, gateway-1, gateway-2, gateway-3]
    # So that it starts even while one of them is stopped, and its name does not resolve.
    extra_hosts:
      - bid-api-1:172.30.8.11
      - bid-api-2:172.30.8.12
      - gateway-1:172.30.8.21
      - gateway-2:172.30.8.22
      - gateway-3:172.30.8.23
    volumes: ["./haproxy:/etc/outcry/haproxy:ro"]
    ports: ["${HTTPS_ADDRESS:-127.0.0.1:8443}:8443"]
    networks: { default: { ipv4_address: 172.30.8.2 } }
    ulimits: { nofile: 200000 }
    sysctls: { net.core.somaxconn: 65535, net.ipv4.ip_local_port_range: 10240 65535 }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9099:9090"]

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.8.0/24, ip_range: 172.30.8.128/25 }]

volumes:
  postgres:
  prometheus:
