"""`detect`: methods run on pictures and video, in this process, in workers or on a cluster."""
