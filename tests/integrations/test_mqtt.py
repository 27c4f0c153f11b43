import subprocess
from contextlib import closing

from earmark.integrations.mqtt import Broker
from tests.servers import free_port, program, wait_for


def test_tls_needs_a_trusted_certificate_and_says_so(broker, tmp_path, caplog, monkeypatch):
    port, certificate, key = free_port(), tmp_path / "certificate", tmp_path / "key"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=home -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    broker.kill()
    with (tmp_path / "mosquitto.conf").open("a") as config:
        config.write(f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n")
    broker.start()
    url = f"{broker.url.replace('mqtt:', 'mqtts:').rpartition(':')[0]}:{port}"

    with closing(Broker(url, "wary", "wary")) as wary:
        wary.start()
        wait_for(lambda: "certificate verify failed" in caplog.text)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with closing(Broker(url, "trusting", "trusting")) as trusting:
        trusting.start()
        broker.shows("trusting", "offline")
    assert not broker.payloads("wary")
