"""Windows or raw events through an MQTT broker, each exactly once. docs/live.md gives the protocol."""
