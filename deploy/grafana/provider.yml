apiVersion: 1
providers:
  - name: Replaydesk
    type: file
    options:
      path: /etc/grafana/boards
