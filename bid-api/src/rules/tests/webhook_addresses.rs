//! The address check is pure: nothing here is dialled.

use crate::rules::webhook::check_url;

#[test]
fn only_public_addresses_pass_however_they_are_spelt() {
    let private = "127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1
        224.0.0.1 255.255.255.255 [::1] [::] [fd00::1] [fe80::1] [ff02::1] [::ffff:10.0.0.1] [64:ff9b::a00:1]
        [2002:a00:1::] localhost LOCALHOST. app.localhost example.com@10.0.0.1";
    for host in private.split_whitespace() {
        let url = format!("http://{host}/hook");
        assert!(check_url(&url, false).unwrap_err().to_string().contains("not public"), "{host}");
        assert!(check_url(&url, true).is_ok(), "{host}");
    }
    for host in ["shop.example.com", "172.32.0.1", "100.128.0.1", "[2600::1]", "[64:ff9b::ac20:1]"] {
        assert!(check_url(&format!("https://{host}/hook"), false).is_ok(), "{host}");
    }
    for url in ["file:///hook", "shop.example.com/hook", "ftp://shop.example.com"] {
        assert!(check_url(url, true).is_err(), "{url}");
    }
}
