url: http://prometheus.example.com:9090
basicAuth: {username: berth, passwordFile: password}
