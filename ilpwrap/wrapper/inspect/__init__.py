"""What `show`, `explain`, `facts` and `shell` say of a wrapper."""
