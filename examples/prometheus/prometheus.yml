# Scrapes one project's daemon, which was started with `unwedge serve --port 7788`.
# Copy `read-token` here from the state folder that `unwedge doctor` names. It can only read, and outlasts a restart.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: unwedge
    authorization:
      credentials_file: read-token
    static_configs:
      - targets: ["127.0.0.1:7788"]
