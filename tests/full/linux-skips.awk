# Prints the tests that linux-skips lists for `platform`.
/^#/ { next }
/^\[/ { applies = platform ~ substr($0, 2, length($0) - 2); next }
applies { print $1 }
