"""Jobs on files, folders and pipes: cleaning, scoring and mixing."""
