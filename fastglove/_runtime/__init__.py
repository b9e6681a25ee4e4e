"""What every stage needs: errors, threads, the machine's limits and progress."""
