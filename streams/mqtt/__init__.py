"""Snapshots through an MQTT broker, each exactly once and in order. docs/live.md gives the protocol."""
