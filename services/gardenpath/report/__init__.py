"""What a study leaves behind: tables, figures and one page."""
