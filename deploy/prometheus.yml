global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  # Every replica reads the same figures from the database, so any one of them will do.
  - job_name: replaydesk
    authorization:
      credentials_file: /run/secrets/monitor_key
    static_configs:
      - targets: ["api:8000"]
