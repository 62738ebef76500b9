"""Every public function and command, timed at several lengths and rates."""
