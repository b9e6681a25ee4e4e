"""What every stage needs: errors, threads, machine limits, safe files and progress."""
