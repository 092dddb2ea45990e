module lockyard.dev/lockyard

go 1.22
