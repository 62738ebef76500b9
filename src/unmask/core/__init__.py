"""What every layer needs: errors, safe files, progress, tables and compiled loops."""
