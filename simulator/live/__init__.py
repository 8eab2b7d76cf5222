"""A deployment fed through an MQTT broker, and the sender that replays a file to it."""
