"""Who walked when: the tracks of a video, their names, and the files that show them."""
