"""From video frames to the masks of each walker's passes."""
