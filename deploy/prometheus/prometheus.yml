global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The alerts and the dashboard rely on these job names.
scrape_configs:
  - job_name: outcry-gateway
    static_configs:
      - targets: ["gateway-1:9090", "gateway-2:9090", "gateway-3:9090"]
  - job_name: outcry-bid-api
    static_configs:
      - targets: ["bid-api-1:9091", "bid-api-2:9091"]
