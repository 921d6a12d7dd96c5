//! PEM files with a `DEK-Info` header, of which russh decrypts only RSA under AES-128.

use aws_lc_rs::cipher::{self, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The cipher's name and the hexadecimal IV.
pub fn header(text: &str) -> Option<(&str, &str)> {
    text.lines()
        .find_map(|line| line.strip_prefix("DEK-Info:")?.trim().split_once(','))
}

/// The algorithm and its key length.
pub fn cipher(name: &str) -> Option<(&'static cipher::Algorithm, usize)> {
    match name {
        "AES-128-CBC" => Some((&cipher::AES_128, 16)),
        "AES-192-CBC" => Some((&cipher::AES_192, 24)),
        "AES-256-CBC" => Some((&cipher::AES_256, 32)),
        _ => None,
    }
}

/// The same file without encryption.
pub fn decrypt(text: &str, passphrase: &str) -> Option<String> {
    let (name, iv) = header(text)?;
    let (algorithm, length) = cipher(name)?;
    let iv: [u8; 16] = hex::decode(iv).ok()?.try_into().ok()?;

    // The key derivation of OpenSSL's EVP_BytesToKey, salted with half of the IV.
    let first = md5::compute([passphrase.as_bytes(), &iv[..8]].concat()).0;
    let second = md5::compute([&first, passphrase.as_bytes(), &iv[..8]].concat()).0;
    let key = UnboundCipherKey::new(algorithm, &[first, second].concat()[..length]).ok()?;

    let lines = text.lines().filter(|line| !line.contains(':'));
    let (armour, body): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("-----"));
    let mut body = STANDARD.decode(body.concat()).ok()?;
    let key = PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?;
    let plain = key
        .decrypt(&mut body, DecryptionContext::Iv128(iv.into()))
        .ok()?;
    Some(
        [
            armour.first()?,
            STANDARD.encode(plain).as_str(),
            armour.last()?,
        ]
        .join("\n"),
    )
}
