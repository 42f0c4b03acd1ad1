<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="issuer"><IDPSSODescriptor><KeyDescriptor use="signing">
<KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>
MIIBcTCCARegAwIBAgIULpTJF1SfCwXNf+UErvF5LoR/yzswCgYIKoZIzj0EAwIw
DjEMMAoGA1UEAwwDaWRwMB4XDTI3MDEwNDEyMzAzNloXDTI4MDEwNDEyMzAzNlow
DjEMMAoGA1UEAwwDaWRwMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE0dMVEURQ
tobCZCLiG0eptSsJ3F7ealNEsNFgq6xGk01f1qAitrQaHdj82PV5obiN2F1Fuous
slbEKfWBI+5D06NTMFEwHQYDVR0OBBYEFMKHDODaEpFSEa5htmaJ7eOumQkDMB8G
A1UdIwQYMBaAFMKHDODaEpFSEa5htmaJ7eOumQkDMA8GA1UdEwEB/wQFMAMBAf8w
CgYIKoZIzj0EAwIDSAAwRQIgeQkwd5hdZ0npkXeQcF1U0TXCMvDMiS9lc4KS/L4s
YBMCIQC9/DJS351e5UUzaC3Lov7+RpeBK3Vb3eZF5O9491IY1w==
</X509Certificate></X509Data></KeyInfo></KeyDescriptor></IDPSSODescriptor></EntityDescriptor>
