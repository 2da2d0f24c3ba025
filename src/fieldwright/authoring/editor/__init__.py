"""What an editor of pipeline files needs: rows, forms, previews and edits, as plain data without secrets."""
