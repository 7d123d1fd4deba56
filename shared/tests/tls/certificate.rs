use outcry_shared::service::tls::TlsOptions;

fn pair() -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    (identity.cert.pem(), identity.signing_key.serialize_pem())
}

fn load(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| {
        let file = folder.path().join(name);
        if !bytes.is_empty() {
            std::fs::write(&file, bytes).unwrap();
        }
        Some(file)
    };
    let options = TlsOptions { tls_certificate: write("chain", chain.as_ref()), tls_key: write("key", key.as_ref()) };
    let prefix = format!("{}/", folder.path().display());
    options.server_config().map(drop).map_err(|error| format!("{error:#}").replace(&prefix, ""))
}

#[test]
fn files_load_as_people_save_them() {
    let ((leaf, key), (issuer, _)) = (pair(), pair());
    let chain = leaf + &issuer;
    let spellings: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("  {}", text.replace('\n', " \n  ")),
        |text| format!("Bag Attributes\n    friendlyName: Société\n{text}\n\n"),
        |text| text.trim_end().to_owned(),
    ];
    for spell in spellings {
        assert_eq!(load(spell(&chain), spell(&key)), Ok(()), "{}", spell(&chain));
    }
    assert_eq!(load(format!("{key}{chain}"), format!("{chain}{key}")), Ok(()));
}

#[test]
fn a_bad_pair_is_refused_by_cause_and_without_the_key() {
    let ((leaf, key), (other, other_key)) = (pair(), pair());
    let utf16: Vec<_> = format!("\u{feff}{leaf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (outcome, cause) in [
        (load("", &key), "cannot read chain: No such file"),
        (load(&leaf, ""), "cannot read key: No such file"),
        (load(&leaf, &other_key), "the key in key does not match the certificate in chain"),
        (load(format!("{other}{leaf}"), &key), "put the site's own certificate first"),
        (load(&key, &leaf), "chain holds no PEM certificate (only a key: are the files swapped?)"),
        (load(&leaf, &leaf), "key holds no whole PEM private key"),
        (load(&leaf, &key[..key.len() - 40]), "key holds no whole PEM private key"),
        (load(format!("{leaf}{}", &other[..200]), &key), "chain is not whole PEM"),
        (load(&leaf, key.replace("PRIVATE", "ENCRYPTED PRIVATE")), "key needs a passphrase"),
        (load(key.replace("PRIVATE KEY", "CERTIFICATE"), &key), "the first certificate in chain is damaged"),
        (load(&leaf, leaf.replace("CERTIFICATE", "PRIVATE KEY")), "key is not an ECDSA key"),
        (load(utf16, &key), "chain is not PEM"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.starts_with(cause) && !error.contains(key.lines().nth(2).unwrap()), "{error}");
    }
}
