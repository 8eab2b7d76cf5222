"""Files to events to snapshots to tokens; synthetic streams; MQTT."""
