"""Making a set: from speech, noise and a design to sounds and lists."""
