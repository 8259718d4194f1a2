"""What a program or a notebook calls. `outlive` exports the public part."""
