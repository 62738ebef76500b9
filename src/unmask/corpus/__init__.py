"""Finding and splitting speech, generating noise, and mixing the two."""
