"""The tolerance, the checks of skill, and repair by the tree. Certificates are made here."""
