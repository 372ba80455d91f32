groups:
  - name: replaydesk
    rules:
      - alert: ReplaydeskDown
        expr: up{job="replaydesk"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No metrics. The replicas or the database are down, or the monitor key was revoked.
      - alert: ReplaydeskNoTrainer
        expr: replaydesk_trainer_alive == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No trainer holds the lease. Labels queue but are not learned.
      - alert: ReplaydeskTrainingFails
        expr: replaydesk_trainer_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Training fails and is being retried. trainer.error in GET /metrics says why.
      - alert: ReplaydeskF1Fell
        # With a form, one alert for each question. The second series repeats the first question's, and is left out.
        expr: replaydesk_question_f1_alert == 1 or ignoring(question) replaydesk_f1_alert == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            Held-out F1 fell sharply{{ with $labels.question }} for the question {{ . }}{{ end }}.
            Look at the latest labels, and consider a rollback.
      - alert: ReplaydeskSourceContradicts
        expr: replaydesk_source_alert == 1
        labels: {severity: warning}
        annotations:
          summary: The labels of one officer or import contradict the predictions. The admin page offers the remedy.
      - alert: ReplaydeskErasuresPending
        expr: replaydesk_erasures_pending > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Erasures have not reached the model or the files for an hour. The trainer's log says why.
      - alert: ReplaydeskBacklog
        expr: replaydesk_labels{state="pending"} > 1000 unless ignoring(state) replaydesk_learning_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: More than 1,000 labels have been waiting for an hour.
      - alert: ReplaydeskWebhookFails
        expr: replaydesk_webhook_failing == 1 or replaydesk_webhook_disabled == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Webhook {{ $labels.webhook }} is failing or disabled, and outcomes wait for it. The admin page says why.
      - alert: ReplaydeskAutomationStopped
        expr: replaydesk_automation_stopped == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Automatic decisions have stopped, so every report goes to the inbox. The dashboard says why.
      - alert: ReplaydeskLeftPaused
        expr: replaydesk_learning_paused == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Learning has been paused for a day.
      - alert: ReplaydeskLeftRolledBack
        expr: replaydesk_model_version < replaydesk_latest_version
        for: 1d
        labels: {severity: info}
        annotations:
          summary: An earlier version has been served for a day.
